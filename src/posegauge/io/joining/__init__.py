"""Which labelled image each predicted one is: by id, by name, or by video and frame."""
