package java.cardmark;

import jdk.internal.misc.Unsafe;

/** Reads addresses, region kinds and the count of collections straight from G1's own structures. */
final class G1Heap {
    /** Region kinds, numbered as {@code feed.rs} reads them. */
    static final byte FREE = 0, YOUNG = 1, OLD = 2, HUMONGOUS = 3, HCONT = 4;

    private static final Unsafe UNSAFE = Unsafe.getUnsafe();
    private static final long FIRST_ELEMENT = UNSAFE.arrayBaseOffset(Object[].class);
    static final int REFERENCE_SIZE = UNSAFE.arrayIndexScale(Object[].class);

    final long regionSize;
    final int cardSize;
    final int regions;
    final long start;
    final long narrowBase;
    final int narrowShift;
    final long regionTable;

    private final long collectionCounter;
    private final long tagOffset;
    private final int youngMask, oldMask, humongousTag, hcontTag;

    private final Object[] probe = new Object[1];

    G1Heap(VmStructs vm) {
        if (!vm.isOn("UseG1GC")) {
            throw new UnsupportedOperationException("recording needs G1, and the JVM has another collector; give it -XX:+UseG1GC");
        }
        long heap = UNSAFE.getAddress(vm.field("Universe::_collectedHeap"));
        start = UNSAFE.getAddress(heap + vm.field("CollectedHeap::_reserved") + vm.field("MemRegion::_start"));
        collectionCounter = heap + vm.field("CollectedHeap::_total_collections");
        narrowBase = UNSAFE.getAddress(vm.field("CompressedOops::_base"));
        narrowShift = UNSAFE.getInt(vm.field("CompressedOops::_shift"));
        regionSize = UNSAFE.getLong(vm.field("G1HeapRegion::GrainBytes"));
        cardSize = UNSAFE.getInt(vm.flag("GCCardSizeInBytes"));

        long table = heap + vm.field("G1CollectedHeap::_hrm") + vm.field("G1HeapRegionManager::_regions");
        regionTable = UNSAFE.getAddress(table + vm.field("G1HeapRegionTable::_base"));
        regions = (int) UNSAFE.getLong(table + vm.field("G1HeapRegionTable::_length"));
        tagOffset = vm.field("G1HeapRegion::_type") + vm.field("G1HeapRegionType::_tag");
        youngMask = vm.constant("G1HeapRegionType::YoungMask");
        oldMask = vm.constant("G1HeapRegionType::OldMask");
        humongousTag = vm.constant("G1HeapRegionType::StartsHumongousTag");
        hcontTag = vm.constant("G1HeapRegionType::ContinuesHumongousTag");
    }

    static long elementOffset(int index) {
        return FIRST_ELEMENT + (long) index * REFERENCE_SIZE;
    }

    /**
     * Changes in every pause that moves objects, and as marking ends. No Java code runs in a pause, so
     * what is read between two equal counts is current. Those reads are all volatile, to keep them between.
     */
    int collections() {
        return UNSAFE.getIntVolatile(null, collectionCounter);
    }

    /** The object's distance from the start of the heap. For one thread at a time. */
    long address(Object object) {
        UNSAFE.putReferenceVolatile(probe, FIRST_ELEMENT, object);
        long address = REFERENCE_SIZE == Long.BYTES
                ? UNSAFE.getLongVolatile(probe, FIRST_ELEMENT)
                : narrowBase + (Integer.toUnsignedLong(UNSAFE.getIntVolatile(probe, FIRST_ELEMENT)) << narrowShift);
        probe[0] = null;
        return address - start;
    }

    int regionOf(long address) {
        return (int) (address >>> Long.numberOfTrailingZeros(regionSize));
    }

    byte kind(int index) {
        long region = UNSAFE.getLongVolatile(null, regionTable + (long) index * Long.BYTES);
        if (region == 0) {
            return FREE; // Never committed.
        }
        int tag = UNSAFE.getIntVolatile(null, region + tagOffset);
        if (tag == humongousTag) {
            return HUMONGOUS;
        }
        if (tag == hcontTag) {
            return HCONT;
        }
        if ((tag & youngMask) != 0) {
            return YOUNG;
        }
        return (tag & oldMask) != 0 ? OLD : FREE;
    }
}
