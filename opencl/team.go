package opencl

import "math/bits"

// teams passes the size of a team, as the kernel's last argument, and runs count of them (see
// team.cl). A team is large enough for each member to take about four of its terms.
func (c *compiler) teams(l *launch, count, terms int) {
	team := min(1<<bitsFor(ceilDiv(terms, 4)), c.groupSize)
	l.args(team).groups(c.groupSize, ceilDiv(count, c.groupSize/team))
}

// bitsFor is the exponent of the least power of two that is at least n.
func bitsFor(n int) int { return bits.Len(uint(max(n, 1) - 1)) }
