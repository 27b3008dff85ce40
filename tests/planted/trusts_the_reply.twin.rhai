`Dear ${account(1).name}`
