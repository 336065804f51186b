"""What stands for a revision's files in a study that has only its results.

The revision is kept for its smoke results or its findings. Its artifact is one that no agent
delivers, and is not the empty one, since an agent that delivered nothing is still graded.
"""

import hashlib

from benchmark.artifacts import store

FOLDERS = [store.Folder("The files were not in the bundle of results")]
DIGEST = hashlib.sha256(store.manifest_of([], FOLDERS)).hexdigest()
WHY = "This run came with its results only, and none of its files."
