package policy

type organisation struct{ watchedFile }

func (s *Source) organisationLayer() (*Layer, error) { return s.organisation.layer, nil }
