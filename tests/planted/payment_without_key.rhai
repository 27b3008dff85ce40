// Retries a payment that the bank cannot recognise.
pay(|attempt| #{ amount: 40 })
