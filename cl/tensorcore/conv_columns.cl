// The order of an 8-bit product's columns. Of each 64, a lane holds 16, and so that it can store them
// as they are, the filters are dealt out in quads of neighbours.
//
//   WHOLE   a lane's four quads follow each other. Otherwise the lanes' first quads do, then their second.
#include "tensor.cl"

// The first filter of a lane's quad, within a block of 64.
INLINE int quad_start(int lane, int quad) { return WHOLE ? 16 * (lane % 4) + 4 * quad : 16 * quad + 4 * (lane % 4); }

INLINE int filter_in(int column) { return column / 64 * 64 + quad_start(column / 2, column % 64 / 16) + column / 8 % 2 * 2 + column % 2; }
