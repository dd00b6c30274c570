int two();
