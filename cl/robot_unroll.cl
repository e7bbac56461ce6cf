// Unrolling lets a GPU overlap loads. On a CPU it only lengthens the build, and may draw warnings.
#if ROBOT_GPU
#define ROBOT_PRAGMA(text) _Pragma(#text)
#define UNROLL_BY(count) ROBOT_PRAGMA(unroll count)
#define UNROLL_ALL ROBOT_PRAGMA(unroll)
#else
#define UNROLL_BY(count)
#define UNROLL_ALL
#endif
