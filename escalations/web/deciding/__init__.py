"""The decision bar of a case: resolve, amend and resubmit, or abort."""
