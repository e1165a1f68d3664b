"""What runs inside a kernel, beside the student's code. The grader trusts nothing that comes from here."""
