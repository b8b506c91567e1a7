"""Signal processing that every modality shares."""
