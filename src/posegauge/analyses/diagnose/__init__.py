"""Where the missing AP went, by the method of Ronchi and Perona (ICCV 2017)."""
