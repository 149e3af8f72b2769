package java.cardmark;

import java.util.Arrays;
import java.util.Collections;
import java.util.StringJoiner;
import jdk.internal.misc.Unsafe;
import jdk.internal.misc.VM;

/** What cardmark needs to know of this JVM, as the JSON that {@code vm.rs} reads. */
final class Description {
    private static final Unsafe UNSAFE = Unsafe.getUnsafe();

    /** Its one static field lies where every class's static references start. */
    private static final class Specimen {
        static Object first;
    }

    private final StringJoiner members = new StringJoiner(",", "{", "}");

    private Description() {}

    static String of(VmStructs vm, G1Heap heap) throws ReflectiveOperationException {
        var json = new Description();
        json.put("release", Runtime.version().feature());
        json.put("regions", heap.regions);
        json.put("region_size", heap.regionSize);
        json.put("card_size", heap.cardSize);
        json.put("reference_size", G1Heap.REFERENCE_SIZE);
        String share = "G1RSetUpdatingPauseTimePercent";
        if (vm.hasFlag(share)) {
            long goal = UNSAFE.getLong(vm.flag("MaxGCPauseMillis"));
            json.put("pending_goal_ms", goal * (double) UNSAFE.getInt(vm.flag(share)) / 100);
        }
        // cardmark itself gives that flag once.
        var flags = Arrays.asList(VM.getRuntimeArguments());
        json.put("never_refines", Collections.frequency(flags, "-XX:-G1UseConcRefinement") > 1);
        var internals = new Description();
        internals.putHeap(vm, heap);
        internals.putHeaders(vm);
        internals.putClasses(vm);
        json.put("internals", internals.members);
        return json.members.toString();
    }

    private void putHeap(VmStructs vm, G1Heap heap) {
        put("refines", vm.isOn("G1UseConcRefinement"));
        put("heap_start", heap.start);
        put("narrow_base", heap.narrowBase);
        put("narrow_shift", heap.narrowShift);
        put("region_table", heap.regionTable);
        put("region_top", vm.field("G1HeapRegion::_top"));
        long barrierSet = UNSAFE.getAddress(vm.field("BarrierSet::_barrier_set"));
        put("card_table", barrierSet + vm.field("CardTableBarrierSet::_card_table"));
        put("card_bytes", vm.field("CardTable::_byte_map"));
        put("clean_card", vm.constant("CardTable::clean_card"));
    }

    private void putHeaders(VmStructs vm) {
        boolean isCompact = vm.isOn("UseCompactObjectHeaders");
        // From JDK 27 there is no such flag, and they always are.
        String compressed = "UseCompressedClassPointers";
        boolean isWide = !isCompact && vm.hasFlag(compressed) && !vm.isOn(compressed);
        put("header", isCompact ? "\"compact\"" : isWide ? "\"wide\"" : "\"narrow\"");
        put("mark_klass_shift", vm.longConstant("markWord::klass_shift"));
        put("klass_base", UNSAFE.getAddress(vm.field("CompressedKlassPointers::_base")));
        put("klass_shift", Math.max(0, UNSAFE.getInt(vm.field("CompressedKlassPointers::_shift"))));
        put("alignment", UNSAFE.getInt(vm.flag("ObjectAlignmentInBytes")));
    }

    private void putClasses(VmStructs vm) throws ReflectiveOperationException {
        put("layout_helper", vm.field("Klass::_layout_helper"));
        put("vtable_length", vm.field("Klass::_vtable_len"));
        put("itable_length", vm.field("InstanceKlass::_itable_len"));
        put("oop_map_length", vm.field("InstanceKlass::_nonstatic_oop_map_size"));
        put("vtable", vm.size("InstanceKlass"));

        int klass = UNSAFE.getInt(vm.field("java_lang_Class::_klass_offset"));
        put("mirror_klass", UNSAFE.getLong(Class.class, klass));
        put("mirror_words", UNSAFE.getInt(vm.field("java_lang_Class::_oop_size_offset")));
        put("static_count", UNSAFE.getInt(vm.field("java_lang_Class::_static_oop_field_count_offset")));
        put("first_static", UNSAFE.staticFieldOffset(Specimen.class.getDeclaredField("first")));

        Class<?> chunk = Class.forName("jdk.internal.vm.StackChunk", false, null);
        put("stack_chunk_klass", UNSAFE.getLong(chunk, klass));
        put("stack_words", UNSAFE.objectFieldOffset(chunk, "size"));
    }

    private void put(String name, Object value) {
        members.add("\"" + name + "\":" + value);
    }
}
