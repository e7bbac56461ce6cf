package outfile

import "testing"

func TestNamesStayApartInAnyLetterCase(t *testing.T) {
	var names Names
	for _, c := range [][2]string{{"a", "a.jpg"}, {"a-3", "a-3.jpg"}, {"A", "A-2.jpg"}, {"a", "a-4.jpg"}, {"a-2", "a-2-2.jpg"}} {
		if got := names.Next(c[0], ".jpg"); got != c[1] {
			t.Errorf("%s became %s, want %s", c[0], got, c[1])
		}
	}
	// An allocation stands for a name that was tried.
	if tries := testing.AllocsPerRun(1000, func() { names.Next("frame", ".jpg") }); tries > 20 {
		t.Errorf("a name among a thousand alike takes %v allocations", tries)
	}
}
