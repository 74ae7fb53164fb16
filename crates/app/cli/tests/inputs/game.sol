paritysol 3;
0 0 1;
1 0;
3 1 3;
