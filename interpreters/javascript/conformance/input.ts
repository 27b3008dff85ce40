input;
