"""The values that the pipeline passes along: instances, images, skeletons, protocols, problems."""
