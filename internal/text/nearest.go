package text

// Nearest returns the candidate that the fewest edits turn a word into, or "" if none is like it.
func Nearest(word string, candidates []string) string {
	if len(word) > 100 {
		return ""
	}
	nearest, least := "", max(3, len(word)/2+1)
	for _, candidate := range candidates {
		if d := editDistance(word, candidate); d < least {
			nearest, least = candidate, d
		}
	}
	return nearest
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
