// Hopper's instructions for conv_wgmma.cl and conv_halo.cl: transaction barriers, bulk tensor copies and warp-group
// products. Without PTX, plain loops stand in for the copies and products, and read the same
// descriptors. driver.Context.Build explains the ARCH comments.
//
// Every tile is made of rows of TILE_D elements, whose 16-byte chunks are permuted by the row's number.
#include "conv_fragments.cl"

#define ROW_BYTES (2 * TILE_D)
#define BOX_BYTES (64 * ROW_BYTES)
#define MAP_WORDS 32  // of a tensor map; tensormap.go writes them

#define TEAM_WARPS (4 * TILE_M / ITEM_M)
#define WARPS (TEAMS * TEAM_WARPS)
#define TILES_APART ((int)get_num_groups(1) * TILE_M)
#define EACH_TILE_FROM(first, step) for (int first_m = get_group_id(1) * TILE_M + (first) * TILES_APART; first_m < g.m; first_m += (step) * TILES_APART)
#define EACH_TILE EACH_TILE_FROM(0, 1)
#define ADVANCE(stage, parity) if (++stage == STAGES) { stage = 0; parity ^= 1; }

// Ends a kernel whose WARPS warps each have the moments of all TILE_N columns.
#define LEAVE_MOMENTS() if (MOMENTS) { \
    sync_warp(); \
    FOR(j, TILE_N / 64) ((local float4 *)staging)[32 * j + lane] = moments[j]; \
    SYNC_MULTIPLIERS(); \
    store_moments(totals + totals_offset, g, all_staging, item, 32 * WARPS, WARPS, TILE_N); \
}

#if PTX

// Bytes into local memory, and one transaction barrier there.
typedef uint address;
INLINE address address_of(local uchar *pointer) { return local_address(pointer); }

// The shuffle tells the compiler that a warp agrees, so that descriptors stay in uniform registers.
INLINE uint warp_number(void) { return from_lane(get_local_id(0) / 32, 0, 0); }

#define LIMIT_REGISTERS() asm volatile("/*ENTRY .maxnreg %0 ENTRY*/ exit;" :: "n"(REGISTERS))
#define GIVE_UP_REGISTERS() asm volatile("/*ARCH setmaxnreg.dec.sync.aligned.u32 %0; ARCH*/" :: "n"(COPY_REGISTERS))
#define TAKE_REGISTERS() asm volatile("/*ARCH setmaxnreg.inc.sync.aligned.u32 %0; ARCH*/" :: "n"(PRODUCT_REGISTERS))
#define SYNC_MULTIPLIERS() asm volatile("bar.sync 1, %0;" :: "n"(32 * WARPS) : "memory")
#define RELEASE(b) if (lane == 0) arrive(b)
// Without PTX there is no copying warp group, and one work-item does the copy in its place.
#define AWAIT_COPY(b, parity, copy) await(b, parity)

INLINE void init_barrier(address b, uint count) { asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" :: "r"(b), "r"(count)); }
INLINE void publish_barriers(void) { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }
INLINE void arrive(address b) { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" :: "r"(b) : "memory"); }
INLINE void expect_bytes(address b, uint bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" :: "r"(b), "r"(bytes) : "memory");
}
INLINE void await(address b, uint parity) {
    asm volatile("{ .reg .pred ready; again: mbarrier.try_wait.parity.shared::cta.b64 ready, [%0], %1; @!ready bra again; }"
        :: "r"(b), "r"(parity) : "memory");
}

INLINE ulong generic_address(global const uint *map) {
    ulong converted;
    asm("cvta.global.u64 %0, %1;" : "=l"(converted) : "l"(map));
    return converted;
}

// The last two warps each see to one tensor map. A map holds an address, and OpenCL may move a buffer. Then fail, rather than read elsewhere.
#define OWN_MAP (maps + (warp & 1) * MAP_WORDS)
#define PREFETCH_MAPS() if (warp >= WARPS + 2 && lane == 0) asm volatile("prefetch.tensormap [%0];" :: "l"(generic_address(OWN_MAP)))
#define CHECK_MAPS() if (*(global const ulong *)OWN_MAP != (ulong)(warp & 1 ? factor + factor_offset : source + source_offset)) asm volatile("trap;")

// Copies TILE_D channels of a tap, from as many filters or pixels as the map says.
INLINE void copy_box(address to, address filled, global const uint *map, global const ushort *from, int channel, int tap, int row) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.tile.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4, %5}], [%2];"
        :: "r"(to), "l"(generic_address(map)), "r"(filled), "r"(channel), "r"(tap), "r"(row) : "memory");
}

// Copies TILE_D channels of what one tap reaches, for as many rows as the map says.
INLINE void copy_taps(address to, address filled, global const uint *map, global const ushort *from, anchor a, reach r) {
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4, %5, %6}], [%2], {%7, %8};"
        :: "r"(to), "l"(generic_address(map)), "r"(filled), "r"(r.channel), "r"(a.x), "r"(a.y), "r"(a.image),
           "h"((ushort)r.dx), "h"((ushort)r.dy) : "memory");
}

// A tile as wgmma reads it: a box to the next 64 elements of a row, the bytes to the next 8 rows, and the swizzle.
INLINE ulong matrix_descriptor(address tile) {
    return as_ulong((uint2)(tile >> 4 | (BOX_BYTES >> 4) << 16, 8 * ROW_BYTES >> 4 | (TILE_D == 64 ? 1u : TILE_D == 32 ? 2u : 3u) << 30));
}

#define SUMS_4(i) ADDS_TO(sums[i]), ADDS_TO(sums[i + 1]), ADDS_TO(sums[i + 2]), ADDS_TO(sums[i + 3])
#define SUMS_32(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12), SUMS_4(i + 16), SUMS_4(i + 20), SUMS_4(i + 24), SUMS_4(i + 28)
#define SUMS_FOR_64 SUMS_32(0)
#define SUMS_FOR_128 SUMS_FOR_64, SUMS_32(32)
#define SUMS_FOR_192 SUMS_FOR_128, SUMS_32(64)
#define NAMES_FOR_64 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
    "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define NAMES_FOR_128 NAMES_FOR_64 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
    "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define NAMES_FOR_192 NAMES_FOR_128 ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
    "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define INPUTS_FOR_64 "%32, %33, 1" SIGNS_AND("%34, %35")
#define INPUTS_FOR_128 "%64, %65, 1" SIGNS_AND("%66, %67")
#define INPUTS_FOR_192 "%96, %97, 1" SIGNS_AND("%98, %99")
#define ROW_INPUTS_FOR_64 "{%32, %33, %34, %35}, %36, 1" SIGNS_AND("%37")
#define ROW_INPUTS_FOR_128 "{%64, %65, %66, %67}, %68, 1" SIGNS_AND("%69")
#define ROW_INPUTS_FOR_192 "{%96, %97, %98, %99}, %100, 1" SIGNS_AND("%101")
#if LEVELS
#define SIGNS_AND(transposes)
#else
#define SIGNS_AND(transposes) ", 1, 1, " transposes
#endif

INLINE void begin_products(void) { asm volatile("/*ARCH wgmma.fence.sync.aligned; ARCH*/" ::: "memory"); }
INLINE void commit_products(void) { asm volatile("/*ARCH wgmma.commit_group.sync.aligned; ARCH*/" ::: "memory"); }
#define AWAIT_PRODUCTS(pending) asm volatile("/*ARCH wgmma.wait_group.sync.aligned %0; ARCH*/" :: "n"(pending) : "memory")
// Keeps the compiler from moving a use of the sums across the instructions around this.
INLINE void pin_sums(accumulator *sums) { asm volatile("" : JOIN(SUMS_FOR_, TILE_N) :: "memory"); }

// Starts to add a product of 64 x TILE_N x 16.
INLINE void multiply(accumulator *sums, address left, address right) {
    asm volatile("/*ARCH wgmma.mma_async.sync.aligned.m64n" STRING(TILE_N) PTX_PRODUCT
        " {" JOIN(NAMES_FOR_, TILE_N) "}, " JOIN(INPUTS_FOR_, TILE_N) "; ARCH*/"
        : JOIN(SUMS_FOR_, TILE_N)
        : "l"(matrix_descriptor(left)), "l"(matrix_descriptor(right)), "n"(LEFT_ACROSS), "n"(RIGHT_ACROSS));
}

// A warp's 16 rows of 64 elements, in registers.
typedef struct { uint slices[4][4]; } rows;

// Lane l names row l%16 by the byte at which its chunk l/16 starts, from base on.
INLINE rows gather_rows(address base, uint start, local uint *exchange) {
    rows r;
    FOR(i, 4) asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
        : "=r"(r.slices[i][0]), "=r"(r.slices[i][1]), "=r"(r.slices[i][2]), "=r"(r.slices[i][3]) : "r"(base + (start ^ 32 * i)) : "memory");
    return r;
}

// multiply, with 16 elements of gathered rows on the left.
INLINE void multiply_rows(accumulator *sums, const rows *left, int slice, address right) {
    const uint *a = left->slices[slice];
    asm volatile("/*ARCH wgmma.mma_async.sync.aligned.m64n" STRING(TILE_N) PTX_PRODUCT
        " {" JOIN(NAMES_FOR_, TILE_N) "}, " JOIN(ROW_INPUTS_FOR_, TILE_N) "; ARCH*/"
        : JOIN(SUMS_FOR_, TILE_N)
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(matrix_descriptor(right)), "n"(RIGHT_ACROSS));
}

#else

typedef local uchar *address;
INLINE address address_of(local uchar *pointer) { return pointer; }
INLINE uint warp_number(void) { return get_local_id(0) / 32; }

#define SYNC_MULTIPLIERS() barrier(CLK_LOCAL_MEM_FENCE)
#define RELEASE(b)
#define AWAIT_COPY(b, parity, copy) do { if (item == 0) copy; barrier(CLK_LOCAL_MEM_FENCE); } while (0)

// The permutation applies to addresses, which is why tiles start on 1024 bytes.
static local ushort *tile_element(address tile, uint bytes) {
    uint low = ((uint)(ulong)tile + bytes) % 1024;
    return (local ushort *)(tile + bytes - low + (low ^ (low >> 7) % (ROW_BYTES / 16) << 4));
}

static int map_size(global const uint *map, int axis) { return map[8 + axis] + 1; }
static ulong map_stride(global const uint *map, int axis) { return 8 * (ulong)map[2 + axis]; }

static void copy_row(address to, int row, global const uint *map, global const ushort *from, int channel, bool inside) {
    for (int e = 0; e < TILE_D; e++) *tile_element(to, row * ROW_BYTES + 2 * e) = inside && channel + e < map_size(map, 0) ? from[channel + e] : 0;
}

static void copy_box(address to, address filled, global const uint *map, global const ushort *from, int channel, int tap, int row) {
    for (int i = 0; i <= (int)(map[14] >> 8 & 0xff); i++)
        copy_row(to, i, map, from + tap * map_stride(map, 1) + (row + i) * map_stride(map, 2), channel, row + i >= 0 && row + i < map_size(map, 2));
}

static void copy_taps(address to, address filled, global const uint *map, global const ushort *from, anchor a, reach r) {
    char4 corners = as_char4(map[14]);
    int width = map_size(map, 1), height = map_size(map, 2);
    for (int i = 0; i <= (int)map[15]; i++) {
        int x = a.x + r.dx, y = a.y + r.dy;
        copy_row(to, i, map, from + x * map_stride(map, 1) + y * map_stride(map, 2) + a.image * map_stride(map, 3), r.channel,
            x >= 0 && x < width && y >= 0 && y < height && a.image < map_size(map, 3));
        if ((a.x += (map[13] >> 3 & 7) + 1) < width + corners.z) continue;
        a.x = corners.x;
        if ((a.y += (map[13] >> 6 & 7) + 1) < height + corners.w) continue;
        a.y = corners.y;
        a.image++;
    }
}

static ushort matrix_element(address tile, bool across, uint along, uint d) {
    uint bytes = across ? along / 64 * BOX_BYTES + d * ROW_BYTES + along % 64 * 2 : along * ROW_BYTES + 2 * d;
    return *tile_element(tile, bytes);
}

static void multiply(accumulator *sums, address left, address right) {
    uint lane = get_local_id(0) % 32, warp = get_local_id(0) / 32 % 4;
    for (int at = 0; at < TILE_N / 2; at++) for (int d = 0; d < 16; d++)
        sums[at] += element_product(matrix_element(left, LEFT_ACROSS, 16 * warp + lane / 4 + at / 2 % 2 * 8, d),
            matrix_element(right, RIGHT_ACROSS, at / 4 * 8 + lane % 4 * 2 + at % 2, d));
}

typedef struct { address base; local const uint *starts; } rows;

// The starts may be read after the next barrier.
static rows gather_rows(address base, uint start, local uint *exchange) {
    barrier(CLK_LOCAL_MEM_FENCE);
    exchange[get_local_id(0)] = start;
    rows r = {base, exchange + get_local_id(0) / 32 * 32};
    return r;
}

static void multiply_rows(accumulator *sums, const rows *left, int slice, address right) {
    uint lane = get_local_id(0) % 32;
    for (int at = 0; at < TILE_N / 2; at++) for (int d = 0; d < 16; d++) {
        local ushort *chunk = (local ushort *)(left->base + (left->starts[lane / 4 + at / 2 % 2 * 8 + d / 8 * 16] ^ 32 * slice));
        sums[at] += element_product(chunk[d % 8], matrix_element(right, RIGHT_ACROSS, at / 4 * 8 + lane % 4 * 2 + at % 2, d));
    }
}

INLINE void begin_products(void) {}
INLINE void commit_products(void) {}
INLINE void pin_sums(accumulator *sums) {}
#define AWAIT_PRODUCTS(pending)

#endif
