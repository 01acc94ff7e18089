"""Write a trained policy as a file that needs no rlopt."""
