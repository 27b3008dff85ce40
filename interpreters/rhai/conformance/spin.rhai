loop { try { loop {} } catch {} }
