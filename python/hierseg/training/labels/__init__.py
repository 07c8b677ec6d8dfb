"""From images and their labels, as people keep them, to lessons."""
