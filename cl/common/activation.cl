// The twin of compute.Activation. With a constant kind, all but one case folds away.
#include "tensor.cl"

enum {
    LINEAR, LEAKY, RELU, RELU6, RELIE, RAMP, LOGISTIC, LOGGY, TANH, ELU, SELU,
    GELU, SWISH, MISH, HARD_MISH, HARDTAN, LHTAN, PLSE, STAIR, HARD_SIGMOID, HARD_SWISH, EXACT_GELU
};

#if PTX
// One instruction each, and good to about 2 units in the last place.
INLINE float quick_exp(float x) {
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x * M_LOG2E_F));
    return power;
}
INLINE float quick_inverse(float x) {
    float inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
    return inverse;
}
#else
INLINE float quick_exp(float x) { return exp(x); }
INLINE float quick_inverse(float x) { return 1.0f / x; }
#endif

INLINE float logistic(float x) { return quick_inverse(1.0f + quick_exp(-x)); }

INLINE float2 bent(float x, float below, float above) {
    float slope = x > 0.0f ? above : below;
    return (float2)(slope * x, slope);
}

INLINE float2 bounded(float x, float low, float high, float outside) {
    float edge = clamp(x, low, high);
    return (float2)(edge + outside * (x - edge), x > low && x < high ? 1.0f : outside);
}

INLINE float2 exponential(float x, float below, float above) {
    float e = below * quick_exp(x);
    return x >= 0.0f ? (float2)(above * x, above) : (float2)(e - below, e);
}

// Returns the value at x and the slope there.
INLINE float2 activation_at(int kind, float x) {
    switch (kind) {
    case LEAKY: return (float2)(fmax(x, 0.1f * x), x > 0.0f ? 1.0f : 0.1f);
    case RELU: return bent(x, 0.0f, 1.0f);
    case RELIE: return bent(x, 0.01f, 1.0f);
    case RAMP: return bent(x, 0.1f, 1.1f);
    case RELU6: return bounded(x, 0.0f, 6.0f, 0.0f);
    case HARDTAN: return bounded(x, -1.0f, 1.0f, 0.0f);
    case LHTAN: return bounded(x, 0.0f, 1.0f, 0.001f);
    case PLSE: {
        float edge = clamp(x, -4.0f, 4.0f);
        return (float2)(0.125f * edge + 0.5f + 0.01f * (x - edge), x == edge ? 0.125f : 0.01f);
    }
    case LOGISTIC: {
        float s = logistic(x);
        return (float2)(s, s * (1.0f - s));
    }
    case LOGGY: {
        float s = logistic(x);
        return (float2)(2.0f * s - 1.0f, 2.0f * s * (1.0f - s));
    }
    case TANH: {
        float t = 2.0f * logistic(2.0f * x) - 1.0f;
        return (float2)(t, 1.0f - t * t);
    }
    case ELU: return exponential(x, 1.0f, 1.0f);
    case SELU: return exponential(x, 1.0507f * 1.6732f, 1.0507f);
    case GELU: {
        float s = logistic(x * (2 * 0.797885f + 2 * 0.035677f * x * x));
        return (float2)(x * s, s + x * s * (1.0f - s) * (2 * 0.797885f + 6 * 0.035677f * x * x));
    }
    case SWISH: {
        float s = logistic(x);
        return (float2)(x * s, s + x * s * (1.0f - s));
    }
    case MISH: {
        // With e = exp(x) and n = e*(e+2), tanh(ln(1+e)) = n/(n+2).
        float e = quick_exp(fmin(x, 20.0f)), n = e * (e + 2.0f), inverse = quick_inverse(n + 2.0f);
        return (float2)(x * n * inverse, n * inverse + 4.0f * x * (e * inverse) * ((e + 1.0f) * inverse));
    }
    case HARD_MISH:
        return x > 0.0f ? (float2)(x, 1.0f) : x <= -2.0f ? (float2)(0.0f) : (float2)(0.5f * x * x + x, x + 1.0f);
    case HARD_SIGMOID:
    case HARD_SWISH: {
        float2 s = bounded(x * (1.0f / 6) + 0.5f, 0.0f, 1.0f, 0.0f) * (float2)(1.0f, 1.0f / 6);
        return kind == HARD_SIGMOID ? s : (float2)(x * s.x, s.x + x * s.y);
    }
    case EXACT_GELU: {
        // The normal distribution's tail by Abramowitz and Stegun's formula 26.2.17, good to 1e-7.
        float t = quick_inverse(1.0f + 0.2316419f * fabs(x)), density = 0.39894228f * quick_exp(-0.5f * x * x);
        float tail = density * t * (0.31938153f + t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
        float s = x > 0.0f ? 1.0f - tail : tail;
        return (float2)(x * s, s + x * density);
    }
    case STAIR: {
        float whole = floor(x), step = floor(0.5f * x);
        return whole == 2.0f * step || whole == x ? (float2)(step, 0.0f) : (float2)(x - whole + step, 1.0f);
    }
    }
    return (float2)(x, 1.0f);
}

INLINE float activate(int kind, float x) {
    // Without its slope, mish takes fewer steps. An infinite e gives x.
    if (kind != MISH) return activation_at(kind, x).x;
    float e = quick_exp(x);
    return x * fma(quick_inverse(fma(e, e + 2.0f, 2.0f)), -2.0f, 1.0f);
}
INLINE float slope(int kind, float x) { return activation_at(kind, x).y; }
