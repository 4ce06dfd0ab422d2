/* Two of these, alike but for a name, take turns at one address. */
void WORK(void);

void WORK(void) {
    for (volatile int i = 0; i < 200000; i++)
        ;
}
