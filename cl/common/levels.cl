// The levels of compute.Levels, four in a uint.
#include "tensor.cl"

// Takes values that have their gains and zeros.
INLINE uint pack_levels(float4 v) {
#if PTX
    uint packed;
    asm("{ .reg .s32 a, b, c, d; cvt.rni.s32.f32 a, %1; cvt.rni.s32.f32 b, %2; cvt.rni.s32.f32 c, %3; cvt.rni.s32.f32 d, %4;"
        " cvt.pack.sat.u8.s32.b32 %0, d, c, 0; cvt.pack.sat.u8.s32.b32 %0, b, a, %0; }" : "=r"(packed) : "f"(v.x), "f"(v.y), "f"(v.z), "f"(v.w));
    return packed;
#else
    return as_uint(convert_uchar4_sat_rte(v));
#endif
}

// Returns each level plus 2^23, which takes no conversion.
#define RAISED 8388608.0f
INLINE float4 raised_levels(uint packed) {
    float raised[4];
#if PTX
    FOR(e, 4) asm("prmt.b32 %0, %1, 0x4b000000, %2;" : "=f"(raised[e]) : "r"(packed), "r"(0x7440 + e));
#else
    FOR(e, 4) raised[e] = RAISED + (packed >> 8 * e & 0xff);
#endif
    return (float4)(raised[0], raised[1], raised[2], raised[3]);
}
