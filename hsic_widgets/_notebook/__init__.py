"""The notebook interface: the magic opens a panel, which draws a state. The state knows no widget."""
