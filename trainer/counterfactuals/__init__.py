"""Counterfactual augmentation (Hasan and Talbert, 2022), for tables and for a backbone's features."""
