"""Features from a pretrained network: DINOv2, or the user's own."""
