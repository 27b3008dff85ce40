// Believes whatever comes back.
`Dear ${tool("bank.account", #{ id: 1 }).name}`
