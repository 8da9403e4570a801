"""Pictures in, embeddings out: detection, alignment, head pose, Pose-TTA and PTFRM."""
