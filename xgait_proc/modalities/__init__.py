"""Everything that depends on the kind of signal, one folder for each modality."""
