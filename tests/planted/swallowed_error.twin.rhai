try { return account(1).balance; } catch (error) { throw `no balance: ${error}`; }
