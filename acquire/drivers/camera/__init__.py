"""The DSLR, through gphoto2."""
