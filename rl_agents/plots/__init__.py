"""Pictures and animations of problems, their solutions and their learners."""
