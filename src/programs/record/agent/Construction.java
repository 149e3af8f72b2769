package java.cardmark;

import static java.lang.constant.ConstantDescs.INIT_NAME;

import java.lang.classfile.Attributes;
import java.lang.classfile.CodeElement;
import java.lang.classfile.CodeModel;
import java.lang.classfile.attribute.StackMapFrameInfo;
import java.lang.classfile.attribute.StackMapFrameInfo.SimpleVerificationTypeInfo;
import java.lang.classfile.attribute.StackMapTableAttribute;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.NewObjectInstruction;
import java.lang.classfile.instruction.StoreInstruction;

/**
 * Follows a method to tell what a hook may do with {@code this}. A constructor may not pass it on
 * until it has called another constructor on it.
 */
final class Construction {
    /** Such calls still to come, and the {@code new} objects that await their own. */
    private int superCallsAhead;
    private int unconstructed;
    private boolean keepsThis;

    Construction(String method, CodeModel code) {
        if (!method.equals(INIT_NAME)) {
            return;
        }
        keepsThis = true;
        for (CodeElement element : code) {
            if (isConstructorCall(element)) {
                superCallsAhead++;
            } else if (element instanceof NewObjectInstruction) {
                superCallsAhead--;
            } else if (element instanceof StoreInstruction store && store.slot() == 0) {
                keepsThis = false;
            }
        }
        StackMapTableAttribute table = code.findAttribute(Attributes.stackMapTable()).orElse(null);
        if (table != null) {
            for (StackMapFrameInfo frame : table.entries()) {
                keepsThis &= !frame.locals().isEmpty() && frame.locals().get(0) != SimpleVerificationTypeInfo.TOP;
            }
        }
    }

    void follow(CodeElement element) {
        if (element instanceof NewObjectInstruction) {
            unconstructed++;
        } else if (isConstructorCall(element) && unconstructed > 0) {
            unconstructed--;
        } else if (isConstructorCall(element)) {
            superCallsAhead--;
        }
    }

    boolean isBeforeSuperCall() {
        return superCallsAhead > 0;
    }

    /** Whether this is a constructor whose first local variable is its object throughout. */
    boolean keepsThis() {
        return keepsThis;
    }

    private static boolean isConstructorCall(CodeElement element) {
        return element instanceof InvokeInstruction call && call.name().equalsString(INIT_NAME);
    }
}
