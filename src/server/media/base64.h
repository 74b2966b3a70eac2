/* An attachment that came as a JSON string, turned into its file. */
#ifndef TAKT_SERVER_MEDIA_BASE64_H
#define TAKT_SERVER_MEDIA_BASE64_H

#include "server/media/media.h"

/* Cuts off the start of a data URL in base64, which leaves its data. False if it is none. */
bool server_strip_data_url(server_attachment *attachment);

/* Turns an attachment into its file, in place. False if it is not base64. */
bool server_decode_base64(server_attachment *attachment);

#endif
