"""RecourseNet's three stages: classifier, recommender and trigger."""
