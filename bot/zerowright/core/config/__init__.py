"""The settings that people write: the operator's (`operator`) and a repository's (`policy`)."""
