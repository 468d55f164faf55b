"""RecourseNet's Table 3 and Figures 4 to 8."""
