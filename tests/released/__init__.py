"""What version 0.1.0 (commit d7976b9) offered, answered and saved. `record.py` made the files here."""
