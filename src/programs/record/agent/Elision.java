package java.cardmark;

import java.lang.classfile.CodeElement;
import java.lang.classfile.Instruction;
import java.lang.classfile.Opcode;
import java.lang.classfile.instruction.ConstantInstruction;
import java.lang.classfile.instruction.LabelTarget;
import java.lang.classfile.instruction.LoadInstruction;

/**
 * Follows a method to tell whether a JIT would drop the barrier of a store that came next: one of a
 * constant null, or of a variable or constant in an array's initializer.
 */
final class Elision {
    /** How far an initializer has come: array, {@code dup}, index, value, and {@code aastore} again. */
    private static final int OUTSIDE = 0, ARRAY = 1, DUPLICATE = 2, INDEX = 3, VALUE = 4;

    private int step;
    private boolean followsNull;

    boolean storesNull() {
        return followsNull;
    }

    boolean initializesArray() {
        return step == VALUE;
    }

    void follow(CodeElement element) {
        if (element instanceof LabelTarget) {
            // Another path may join here, with anything on the stack.
            followsNull = false;
            step = OUTSIDE;
        } else if (element instanceof Instruction instruction) {
            followsNull = instruction.opcode() == Opcode.ACONST_NULL;
            step = stepAfter(instruction);
        }
    }

    private int stepAfter(Instruction instruction) {
        Opcode opcode = instruction.opcode();
        if (opcode == Opcode.ANEWARRAY || (step == VALUE && opcode == Opcode.AASTORE)) {
            return ARRAY;
        }
        if (step == ARRAY && opcode == Opcode.DUP) {
            return DUPLICATE;
        }
        boolean pushes = instruction instanceof ConstantInstruction
                || instruction instanceof LoadInstruction
                || opcode == Opcode.GETSTATIC;
        return pushes && (step == DUPLICATE || step == INDEX) ? step + 1 : OUTSIDE;
    }
}
