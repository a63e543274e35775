"""Skeleton to video: the IDPres paper's VQGAN, which draws one person in any pose."""
