"""Reports on variograms and kriging."""
