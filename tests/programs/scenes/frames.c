/* Scenes about frames and their images. */
#include "subject.h"

enum { WIDTH = 64, HEIGHT = 32 };

/* Frame 7 of each set is the slow one. Prints the clock just before and just after each mark. */
static void frame_sets(void) {
    for (int frame = 0; frame < 10; frame++) {
        TICKLINE_FRAME_BEGIN("audio");
        sleep_ms(frame == 7 ? 30 : 0);
        TICKLINE_FRAME_END_DYNAMIC("audio");
        TICKLINE_FRAME_NAMED("physics");
        TICKLINE_FRAME_DYNAMIC("physics");
        int64_t before_ns = now_ns();
        TICKLINE_FRAME();
        printf("%lld %lld\n", (long long)before_ns, (long long)now_ns());
    }
}

static void *end_frame(void *unused) {
    TICKLINE_FRAME_END("handed over");
    return unused;
}

static void frame_mistakes(void) {
    TICKLINE_FRAME_END("handed over");
    TICKLINE_FRAME_BEGIN("handed over");
    for (int frame = 0; frame < 20; frame++) {
        TICKLINE_FRAME_BEGIN("handed over");
        pthread_t thread;
        start_thread(&thread, end_frame, NULL);
        pthread_join(thread, NULL);
    }
}

/* The card of tests/support_image.h, with an alpha that must not matter. */
static void draw_card(unsigned char pixels[HEIGHT][WIDTH][4], int grey, bool from_the_bottom) {
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            unsigned char *pixel = pixels[from_the_bottom ? HEIGHT - 1 - y : y][x];
            int quarter = y / (HEIGHT / 2) * 2 + x / (WIDTH / 2);
            for (int channel = 0; channel < 3; channel++)
                pixel[channel] = (unsigned char)(quarter == 3 ? grey : 255 * (quarter == channel));
            pixel[3] = (unsigned char)(4 * x);
        }
    }
}

/* The card for frame N has a grey of 40 N. One buffer serves them all. */
static void frame_images(void) {
    unsigned char pixels[HEIGHT][WIDTH][4];
    for (int frame = 0; frame < 6; frame++) {
        if (frame >= 2) {
            draw_card(pixels, 40 * (frame - 2), frame % 2);
            TICKLINE_FRAME_IMAGE(pixels, WIDTH, HEIGHT, 2, frame % 2);
        }
        TICKLINE_FRAME();
    }
    TICKLINE_FRAME_DYNAMIC("../eye");
    draw_card(pixels, 40, true);
    TICKLINE_FRAME_IMAGE_DYNAMIC("../eye", pixels, WIDTH, HEIGHT, 0, 1);
    memset(pixels, 0, sizeof pixels);
}

SCENES({"frame-sets", frame_sets}, {"frame-mistakes", frame_mistakes},
       {"frame-images", frame_images})
