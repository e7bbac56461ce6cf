package nn

func (t *Trainer) calibrate() error { return nil }
