package java.cardmark;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import jdk.internal.loader.BootLoader;
import jdk.internal.misc.Unsafe;

/** The tables in which HotSpot describes its own C++ structures to debuggers. */
final class VmStructs {
    private static final Unsafe UNSAFE = Unsafe.getUnsafe();

    private final Map<String, Long> fields = new HashMap<>();
    private final Map<String, Long> sizes = new HashMap<>();
    private final Map<String, Long> constants = new HashMap<>();

    VmStructs() {
        for (Row row : rows("gHotSpotVMStruct", "TypeName")) {
            boolean isStatic = UNSAFE.getInt(row.column("IsStatic")) != 0;
            long place = UNSAFE.getLong(row.column(isStatic ? "Address" : "Offset"));
            fields.put(row.text("TypeName") + "::" + row.text("FieldName"), place);
        }
        for (Row row : rows("gHotSpotVMType", "TypeName")) {
            sizes.put(row.text("TypeName"), UNSAFE.getLong(row.column("Size")));
        }
        for (Row row : rows("gHotSpotVMIntConstant", "Name")) {
            constants.put(row.text("Name"), (long) UNSAFE.getInt(row.column("Value")));
        }
        for (Row row : rows("gHotSpotVMLongConstant", "Name")) {
            constants.put(row.text("Name"), UNSAFE.getLong(row.column("Value")));
        }
    }

    /** A static field's address, or any other field's offset. */
    long field(String name) {
        return find(fields, name);
    }

    int constant(String name) {
        return (int) longConstant(name);
    }

    long longConstant(String name) {
        return find(constants, name);
    }

    long size(String type) {
        return find(sizes, type);
    }

    boolean isOn(String flag) {
        return UNSAFE.getByte(flag(flag)) != 0;
    }

    /** The address of a {@code -XX} flag's value. */
    long flag(String name) {
        if (!hasFlag(name)) {
            throw missing(name);
        }
        return findFlag(name);
    }

    boolean hasFlag(String name) {
        return findFlag(name) != 0;
    }

    private long findFlag(String name) {
        long first = UNSAFE.getAddress(field("JVMFlag::flags"));
        long count = UNSAFE.getLong(field("JVMFlag::numFlags"));
        for (long index = 0; index < count; index++) {
            long flag = first + index * size("JVMFlag");
            if (name.equals(textAt(flag + field("JVMFlag::_name")))) {
                return UNSAFE.getAddress(flag + field("JVMFlag::_addr"));
            }
        }
        return 0;
    }

    private record Row(String table, long address) {
        long column(String name) {
            return address + exported(table + "Entry" + name + "Offset");
        }

        String text(String name) {
            return textAt(column(name));
        }
    }

    /** A table ends at the first row whose key is null. */
    private static List<Row> rows(String table, String key) {
        long stride = exported(table + "EntryArrayStride");
        var rows = new ArrayList<Row>();
        var row = new Row(table, exported(table + "s"));
        while (UNSAFE.getAddress(row.column(key)) != 0) {
            rows.add(row);
            row = new Row(table, row.address() + stride);
        }
        return rows;
    }

    private static long exported(String symbol) {
        long address = BootLoader.getNativeLibraries().find(symbol);
        if (address == 0) {
            throw missing(symbol);
        }
        return UNSAFE.getLong(address);
    }

    private static String textAt(long pointer) {
        var text = new StringBuilder();
        for (long at = UNSAFE.getAddress(pointer); at != 0 && UNSAFE.getByte(at) != 0; at++) {
            text.append((char) UNSAFE.getByte(at));
        }
        return text.toString();
    }

    private static long find(Map<String, Long> table, String name) {
        Long value = table.get(name);
        if (value == null) {
            throw missing(name);
        }
        return value;
    }

    private static RuntimeException missing(String name) {
        return new UnsupportedOperationException("this JVM does not describe " + name + "; use a 64-bit HotSpot, such as OpenJDK 25");
    }
}
