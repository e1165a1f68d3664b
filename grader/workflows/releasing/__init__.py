"""What is sent out: the handout, the checker and the autograder for Gradescope."""
