"""Production traffic: taking it in, grading it, and telling people how it is going."""
