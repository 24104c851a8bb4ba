"""`doctor`: what is wrong with this set-up, and the fix for each thing."""
