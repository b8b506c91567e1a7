"""The FR3 sounder: two USRP X310s that serve several bands in turn."""
