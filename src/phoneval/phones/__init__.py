"""From text to phones: alphabets, segmentation, features and conventions."""
