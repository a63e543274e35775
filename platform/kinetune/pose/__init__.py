"""Video to skeleton, with Google's BlazePose networks."""
