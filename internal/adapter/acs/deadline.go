func (d *deadline) Err() error {
	if !d.armed.Load() && time.Now().Before(d.at) {
		return d.Context.Err()
	}
	return d.start().Err()
}

func (d *deadline) release() {
	if d.armed.Load() {
		d.stop()
	}
}
