"""Each layout of the catalogue, on its publisher's header and made-up rows in its publisher's formats."""

from typing import NamedTuple

import pandas as pd
import pytest
from bikecast.schemas.settings import InputSettings
from bikecast.sources.layouts.catalogue import LAYOUTS
from bikecast.sources.weather.files import read_weather


class Rides(NamedTuple):
    hour: str  # Local.
    station: str
    name: str | None
    count: int = 1
    timezone: str | None = None


class Weather(NamedTuple):
    time: str  # A local hour, or a day.
    readings: dict[str, float]  # In °C, mm and km/h; snowfall in cm.
    timezone: str | None = None


# Each trip ends in a later hour and at another station, and its day could be a month where the layout knows the order.
TRIPS = [
    (
        "Lyft's systems since 2020",
        "ride_id,rideable_type,started_at,ended_at,start_station_name,start_station_id,end_station_name,"
        "end_station_id,start_lat,start_lng,end_lat,end_lng,member_casual\n"
        "0A1B2C3D4E5F6071,classic_bike,2022-05-04 08:50:39,2022-05-04 09:01:53,Elm St,HB201,Oak St,JC038,40.7506,"
        "-74.024,40.7127,-74.0364,member\n",
        Rides("2022-05-04 08:00", "HB201", "Elm St"),
    ),
    (
        "Citi Bike, Bluebikes and Nice Ride until 2020",
        "tripduration,starttime,stoptime,start station id,start station name,start station latitude,"
        "start station longitude,end station id,end station name,end station latitude,end station longitude,bikeid,"
        "usertype,birth year,gender\n"
        "634,5/4/2015 08:55:00,5/4/2015 09:05:34,164,Elm St,40.7532,-73.9703,504,Oak St,40.7322,-73.9816,16001,"
        "Customer,null,0\n",
        Rides("2015-05-04 08:00", "164", "Elm St"),
    ),
    (
        "Capital Bikeshare until 2020",
        "Duration (ms),Start date,End date,Start station number,Start station,End station number,End station,"
        "Bike number,Member Type\n"
        "840000,5/14/2016 8:59,5/14/2016 9:13,31117,Elm St,31228,Oak St,W20001,Registered\n",
        Rides("2016-05-14 08:00", "31117", "Elm St"),
    ),
    (
        "Divvy until 2019, CoGo and Healthy Ride",
        "trip_id,start_time,end_time,bikeid,tripduration,from_station_id,from_station_name,to_station_id,"
        "to_station_name,usertype,gender,birthyear\n"
        "17000001,5/4/2017 8:58,5/4/2017 9:03,3001,300,159,Elm St,69,Oak St,Subscriber,Male,1988\n",
        Rides("2017-05-04 08:00", "159", "Elm St"),
    ),
    (
        "Divvy's first quarter of 2018 and second of 2019",
        "01 - Rental Details Rental ID,01 - Rental Details Local Start Time,01 - Rental Details Local End Time,"
        "01 - Rental Details Bike ID,01 - Rental Details Duration In Seconds Uncapped,03 - Rental Start Station ID,"
        "03 - Rental Start Station Name,02 - Rental End Station ID,02 - Rental End Station Name,User Type,"
        "Member Gender,05 - Member Details Member Birthday Year\n"
        "22000001,2019-05-04 08:58:22,2019-05-04 09:05:48,6001,446.0,81,Elm St,56,Oak St,Subscriber,Male,1975\n",
        Rides("2019-05-04 08:00", "81", "Elm St"),
    ),
    (
        "Ford GoBike and Bay Wheels until 2020",
        '"duration_sec","start_time","end_time","start_station_id","start_station_name","start_station_latitude",'
        '"start_station_longitude","end_station_id","end_station_name","end_station_latitude",'
        '"end_station_longitude","bike_id","user_type","member_birth_year","member_gender",'
        '"bike_share_for_all_trip"\n'
        '600,"2019-05-04 08:55:10.1450","2019-05-04 09:05:10.9750",21,"Elm St",37.7896,-122.4008,13,"Oak St",'
        '37.7942,-122.4029,4001,"Customer",1984,"Male","No"\n',
        Rides("2019-05-04 08:00", "21", "Elm St"),
    ),
    (
        "Hubway until 2013",
        "seq_id,hubway_id,status,duration,start_date,strt_statn,end_date,end_statn,bike_nr,subsc_type,zip_code,"
        "birth_date,gender\n"
        "1,8,Closed,600,7/28/2011 08:55:00,23,7/28/2011 09:05:00,42,B00001,Registered,02139,1976,Male\n",
        Rides("2011-07-28 08:00", "23", None),
    ),
    (
        "Biketown until 2020",
        "RouteID,PaymentPlan,StartHub,StartLatitude,StartLongitude,StartDate,StartTime,EndHub,EndLatitude,"
        "EndLongitude,EndDate,EndTime,TripType,BikeID,BikeName,Distance_Miles,Duration,RentalAccessPath,"
        "MultipleRental\n"
        "1200001,Casual,Elm St,45.5231,-122.6765,5/4/2019,8:55,Oak St,45.5301,-122.6534,5/4/2019,9:05,,6001,"
        "0001 BIKETOWN,1.19,0:10:00,keypad,FALSE\n",
        Rides("2019-05-04 08:00", "Elm St", None),
    ),
    (
        "Transport for London until September 2022",
        "Rental Id,Duration,Bike Id,End Date,EndStation Id,EndStation Name,Start Date,StartStation Id,"
        "StartStation Name\n"
        '94000001,960,6001,04/05/2019 09:07,541,"Oak St, Mayfair",04/05/2019 08:51,164,"Elm St, Bayswater"\n',
        Rides("2019-05-04 08:00", "164", "Elm St, Bayswater"),
    ),
    (
        "Transport for London since September 2022",
        '"Number","Start date","Start station number","Start station","End date","End station number",'
        '"End station","Bike number","Bike model","Total duration","Total duration (ms)"\n'
        '"130000001","2023-05-04 08:55","001023","Elm St, Soho","2023-05-04 09:05","200077","Oak St, Bow","50001",'
        '"CLASSIC","10m 0s","600000"\n',
        Rides("2023-05-04 08:00", "001023", "Elm St, Soho"),
    ),
    (
        "Bike Share Toronto until 2018",
        "trip_id,trip_start_time,trip_stop_time,trip_duration_seconds,from_station_id,from_station_name,"
        "to_station_id,to_station_name,user_type\n"
        "700001,14/1/2017 8:58,14/1/2017 9:03,300,7051,Elm St,7089,Oak St,Member\n",
        Rides("2017-01-14 08:00", "7051", "Elm St"),
    ),
    (
        "Bike Share Toronto since 2019",
        "Trip Id,Trip  Duration,Start Station Id,Start Time,Start Station Name,End Station Id,End Time,"
        "End Station Name,Bike Id,User Type\n"
        "10000001,1320,7021,05/04/2019 08:44,Elm St,7164,05/04/2019 09:06,Oak St,6001,Annual Member\n",
        Rides("2019-05-04 08:00", "7021", "Elm St"),
    ),
    (
        "BIXI until 2021",
        "start_date,start_station_code,end_date,end_station_code,duration_sec,is_member\n"
        "2019-05-04 08:51,6209,2019-05-04 09:08,6436,1020,1\n",
        Rides("2019-05-04 08:00", "6209", None),
    ),
    (
        "BIXI since 2022",
        "STARTSTATIONNAME,STARTSTATIONARRONDISSEMENT,STARTSTATIONLATITUDE,STARTSTATIONLONGITUDE,ENDSTATIONNAME,"
        "ENDSTATIONARRONDISSEMENT,ENDSTATIONLATITUDE,ENDSTATIONLONGITUDE,STARTTIMEMS,ENDTIMEMS\n"
        "Elm St,Ville-Marie,45.5078,-73.5631,Oak St,Ville-Marie,45.5013,-73.5717,1651668900220,1651669500703\n",
        Rides("2022-05-04 08:00", "Elm St", None, timezone="America/Montreal"),
    ),
    (
        "BCycle's public files",
        "User ID,Zip,Membership Type,Bike,Checkout Date,Checkout Time,Checkout Kiosk,Checkout Dock,"
        "Bike Checkout Method,Return Date,Return Time,Return Kiosk,Return Dock,Distance (Miles),"
        "Estimated Carbon Offset (lbs),Estimated Calories Burned,Duration (Minutes),Bike Model,Charge,"
        "Adjusted Duration (Minutes),Adjusted Charge\n"
        "100001,,24 Hour Kiosk,250 R,5/4/12,8:48 PM,Elm St,1,,5/4/12,9:15 PM,Oak St,2,4.00,3.80,160,27,BCycle 1.0,"
        "$0.00 ,,\n",
        Rides("2012-05-04 20:00", "Elm St", None),
    ),
    (
        "BCycle's operator export",
        "TripId,UserProgramName,UserId,UserRole,UserCity,UserState,UserZip,UserCountry,MembershipType,Bike,"
        "BikeType,CheckoutKioskName,ReturnKioskName,DurationMins,AdjustedDurationMins,UsageFee,AdjustmentFlag,"
        "Distance,EstimatedCarbonOffset,EstimatedCaloriesBurned,CheckoutDateLocal,ReturnDateLocal,"
        "CheckoutTimeLocal,ReturnTimeLocal,TripOver30Mins,LocalProgramFlag,TripRouteCategory,TripProgramName\n"
        "33000001,Des Moines BCycle,2000001,Member,,,,UNITED STATES,,21001,Standard,Elm St,Oak St,10,0,0,N,1.0,.9,"
        "40,2019-05-04,2019-05-04,08:56:24,09:06:32,N,Y,One Way,Des Moines BCycle\n",
        Rides("2019-05-04 08:00", "Elm St", None),
    ),
    (
        "nextbike in Wrocław",
        "UID wynajmu,Numer roweru,Data wynajmu,Data zwrotu,Stacja wynajmu,Stacja zwrotu,Czas trwania\n"
        "210000001,600001,2019-05-04 08:55:23,2019-05-04 09:05:29,Wiązowa / Polna,Dębowa,10\n",
        Rides("2019-05-04 08:00", "Wiązowa / Polna", None),
    ),
    (
        "Urban Sharing",
        "started_at,ended_at,duration,start_station_id,start_station_name,start_station_description,"
        "start_station_latitude,start_station_longitude,end_station_id,end_station_name,end_station_description,"
        "end_station_latitude,end_station_longitude\n"
        "2019-05-04 06:56:40.555000+00:00,2019-05-04 07:01:57.840000+00:00,317,259,Elm St,by the park,59.9154,"
        "10.7506,262,Oak St,by the quay,59.9226,10.7582\n",
        Rides("2019-05-04 08:00", "259", "Elm St", timezone="Europe/Oslo"),
    ),
    (
        "HSL",
        "Departure,Return,Departure station id,Departure station name,Return station id,Return station name,"
        "Covered distance (m),Duration (sec.)\n"
        "2019-05-04T08:57:25,2019-05-04T09:05:45,094,Jalavatie,100,Tammitie,2043,500\n",
        Rides("2019-05-04 08:00", "094", "Jalavatie"),
    ),
    (
        "Mobi",
        "Departure,Return,Bike,Electric bike,Departure station,Return station,Membership type,Covered distance (m),"
        "Duration (sec.),Departure temperature (C),Return temperature (C),Stopover duration (sec.),"
        "Number of stopovers\n"
        "2025-02-01 8:00,2025-02-01 9:00,30001,TRUE,0069 Elm & 7th,0310 Oak & 1st,365 Standard,3857,760,0,3,0,0\n",
        Rides("2025-02-01 08:00", "0069 Elm & 7th", None),
    ),
    (
        "Indego and Metro Bike",
        "trip_id,duration,start_time,end_time,start_station,start_lat,start_lon,end_station,end_lat,end_lon,"
        "bike_id,plan_duration,trip_route_category,passholder_type,bike_type\n"
        "370000001,7,5/4/2019 8:54,5/4/2019 9:01,3213,39.9388,-75.1666,3005,39.9473,-75.144,18001,30,One Way,"
        "Indego30,electric\n",
        Rides("2019-05-04 08:00", "3213", None),
    ),
    (
        "POGOH",
        "Closed Status,Duration,Start Station Id,Start Date,Start Station Name,End Date,End Station Id,"
        "End Station Name,Rider Type\n"
        "NORMAL,179,34,2025-05-04T08:58:06,Elm St,2025-05-04T09:01:05,59,Oak St,MEMBER\n",
        Rides("2025-05-04 08:00", "34", "Elm St"),
    ),
    (
        "Ecobici, Mexico City",
        "Genero_Usuario,Edad_Usuario,Bici,Ciclo_Estacion_Retiro,Fecha_Retiro,Hora_Retiro,Ciclo_EstacionArribo,"
        "Fecha_Arribo,Hora_Arribo\n"
        "M,30,7000001,266-267,04/05/2023,08:55:10,085,04/05/2023,09:05:41\n",
        Rides("2023-05-04 08:00", "266-267", None),
    ),
    (
        "MiBici, Guadalajara",
        "Viaje_Id,Usuario_Id,Genero,Año_de_nacimiento,Inicio_del_viaje,Fin_del_viaje,Origen_Id,Destino_Id\n"
        "4001,10001,M,,04/05/2019 08:55,04/05/2019 09:05,47,52\n",
        Rides("2019-05-04 08:00", "47", None),
    ),
    (
        "BiciMAD since June 2021",
        "fecha;idTrip;idBike;fleet;trip_minutes;geolocation_unlock;address_unlock;unlock_date;locktype;unlocktype;"
        "geolocation_lock;address_lock;lock_date;station_unlock;dock_unlock;unlock_station_name;station_lock;"
        "dock_lock;lock_station_name\n"
        "2022-05-04;t1;1;1;16.28;{'type': 'Point', 'coordinates': [-3.6714, 40.4318]};;2022-05-04T08:52:20;STATION;"
        "STATION;{'type': 'Point', 'coordinates': [-3.6883, 40.4197]};;2022-05-04T09:08:37;200;3;Calle del Olmo;64;"
        "4;Calle del Roble\n",
        Rides("2022-05-04 08:00", "200", "Calle del Olmo"),
    ),
    (
        "Seoul Bike and Daejeon's Tashu",
        '"자전거번호","대여일시","대여 대여소번호","대여 대여소명","대여거치대","반납일시","반납대여소번호",'
        '"반납대여소명","반납거치대","이용시간(분)","이용거리(M)","생년","성별","이용자종류","대여대여소ID",'
        '"반납대여소ID","자전거구분"\n'
        '"SPB-60001","2025-05-04 08:58:38","03812","시청 앞","0","2025-05-04 09:02:46","02169","공원 입구","0","4",'
        '"500.00","2000",\\N,"내국인","ST-2001","ST-1001","일반자전거"\n',
        Rides("2025-05-04 08:00", "03812", "시청 앞"),
    ),
]

COUNTS = [
    (
        "Eco-Counter, as MobiData BW publishes it",
        "operator_name,domain_name,domain_id,counter_site,counter_site_id,counter_serial,longitude,latitude,"
        "timezone,iso_timestamp,channels_in,channels_out,channels_unknown,channels_all,site_temperature,"
        "site_rain_accumulation,site_snow_accumulation\n"
        "Eco Counter GmbH,Stadt Tübingen,667,Ulmenweg,100000001,YAH00000001,9.048,48.518,"
        "(UTC+01:00) Europe/Paris DST,2023-10-01T08:00:00+02:00,24,28,na,52,11.0,0.0,na\n",
        Rides("2023-10-01 08:00", "100000001", "Ulmenweg", 52, "Europe/Berlin"),
    ),
    (
        "Eco-Counter, as Paris publishes it",
        "Identifiant du compteur;Nom du compteur;Identifiant du site de comptage;Nom du site de comptage;"
        "Comptage horaire;Date et heure de comptage;Date d'installation du site de comptage;"
        "Lien vers photo du site de comptage;Coordonnées géographiques\n"
        "100000001-353000001;Rue des Ormes E-O;100000001;Rue des Ormes;52;2023-01-04T08:00:00+01:00;2018-06-28;"
        "https://example.org/1.jpg;48.8402, 2.3792\n",
        Rides("2023-01-04 08:00", "100000001-353000001", "Rue des Ormes E-O", 52, "Europe/Paris"),
    ),
    (
        "Eco-Counter, from the API of Paris",
        "id_compteur;nom_compteur;id;name;sum_counts;date;installation_date;coordinates\n"
        "100000001-353000001;Rue des Ormes E-O;100000001;Rue des Ormes;52.0;2023-01-04T07:00:00+00:00;2018-06-28;"
        "48.8402, 2.3792\n",
        Rides("2023-01-04 08:00", "100000001-353000001", "Rue des Ormes E-O", 52, "Europe/Paris"),
    ),
    (
        "Zurich's counts of bikes and pedestrians",
        "FK_STANDORT,DATUM,VELO_IN,VELO_OUT,FUSS_IN,FUSS_OUT,OST,NORD\n"
        "2989,2023-05-04T08:00,3,1,,,2682278,1248325\n"
        "2989,2023-05-04T08:15,9,4,,,2682278,1248325\n"
        "2989,2023-05-04T08:30,12,6,,,2682278,1248325\n"
        "2989,2023-05-04T08:45,10,7,,,2682278,1248325\n",
        Rides("2023-05-04 08:00", "2989", None, 52),
    ),
]

# Summer dates tell standard time from local time. Rain that is stamped with the end of its hour stands in the last row.
WEATHER = [
    (
        "Open-Meteo",
        "latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation\n"
        "40.738136,-74.04254,51.0,-18000,America/New_York,GMT-5\n"
        "\n"
        "time,temperature_2m (°F),relative_humidity_2m (%),apparent_temperature (°F),precipitation (inch),"
        "weather_code (wmo code)\n"
        "2023-07-04T07:00,68.0,73,71.6,0.000,3\n"
        "2023-07-04T08:00,69.8,70,73.4,0.100,61\n",
        Weather(
            "2023-07-04 08:00", {"temp": 20, "atemp": 22, "humidity": 73, "precipitation": 2.54}, "America/New_York"
        ),
    ),
    (
        "Meteostat by the hour",
        "time,temp,dwpt,rhum,prcp,snow,wdir,wspd,wpgt,pres,tsun,coco\n"
        "2023-07-04 12:00:00,20.0,15.0,73.0,1.5,,10.0,9.0,,1007.2,,8.0\n"
        "2023-07-04 13:00:00,21.0,15.0,69.0,1.5,,10.0,5.4,,1005.8,,8.0\n",
        Weather(
            "2023-07-04 08:00",
            {"temp": 20, "dewpoint": 15, "humidity": 73, "precipitation": 1.5, "windspeed": 9},
            "America/New_York",
        ),
    ),
    (
        "Meteostat by the day",
        "time,tavg,tmin,tmax,prcp,snow,wdir,wspd,wpgt,pres,tsun\n"
        "2023-07-04,20.0,14.1,27.2,3.1,0.0,229.0,9.0,,1009.6,\n",
        Weather("2023-07-04", {"temp": 20, "precipitation": 3.1, "windspeed": 9}),
    ),
    (
        "NOAA GHCN-Daily",
        '"STATION","NAME","DATE","AWND","PRCP","SNOW","SNWD","TAVG","TMAX","TMIN","WT01","WT02","WT03","WT05",'
        '"WT08"\n'
        '"USW00024233","SEATTLE TACOMA AIRPORT, WA US","2023-07-04","5.14","0.06","0.0","0.0","68","79","59",'
        '"    1",,,,\n',
        Weather("2023-07-04", {"temp": 20, "precipitation": 1.52, "snowfall": 0, "windspeed": 8.27}),
    ),
    (
        "NOAA Local Climatological Data",
        '"STATION","DATE","LATITUDE","LONGITUDE","ELEVATION","NAME","REPORT_TYPE","SOURCE",'
        '"HourlyAltimeterSetting","HourlyDewPointTemperature","HourlyDryBulbTemperature","HourlyPrecipitation",'
        '"HourlyPresentWeatherType","HourlyPressureChange","HourlyPressureTendency","HourlyRelativeHumidity",'
        '"HourlySkyConditions","HourlySeaLevelPressure","HourlyStationPressure","HourlyVisibility",'
        '"HourlyWetBulbTemperature","HourlyWindDirection","HourlyWindGustSpeed","HourlyWindSpeed"\n'
        '"USW00094728","2023-07-04T06:51:00","40.77898","-73.96925","42.7","NY CITY CENTRAL PARK, NY US","FM-15",'
        '"343","1007.8","15.0","20.0","T","","","","73.0","FEW:02 2.13","1006.9","1002.1","11.265","17.0","230.0",'
        '"","2.5"\n'
        '"USW00094728","2023-07-04T07:20:00","40.77898","-73.96925","42.7","NY CITY CENTRAL PARK, NY US","FM-16",'
        '"343","1007.8","15.0","20.6","0.8","","","","73.0","FEW:02 2.13","1006.9","1002.1","11.265","17.0",'
        '"230.0","","2.5"\n'
        '"USW00094728","2023-07-04T07:51:00","40.77898","-73.96925","42.7","NY CITY CENTRAL PARK, NY US","FM-15",'
        '"343","1007.8","15.0","21.1","1.5","","","","73.0","FEW:02 2.13","1006.9","1002.1","11.265","17.0",'
        '"230.0","","2.5"\n',
        Weather(
            "2023-07-04 08:00",
            {"temp": 20, "dewpoint": 15, "humidity": 73, "precipitation": 1.5, "windspeed": 9},
            "America/New_York",
        ),
    ),
    (
        "NOAA Global Summary of the Day",
        '"STATION","DATE","LATITUDE","LONGITUDE","ELEVATION","NAME","TEMP","TEMP_ATTRIBUTES","DEWP",'
        '"DEWP_ATTRIBUTES","SLP","SLP_ATTRIBUTES","STP","STP_ATTRIBUTES","VISIB","VISIB_ATTRIBUTES","WDSP",'
        '"WDSP_ATTRIBUTES","MXSPD","GUST","MAX","MAX_ATTRIBUTES","MIN","MIN_ATTRIBUTES","PRCP","PRCP_ATTRIBUTES",'
        '"SNDP","FRSHTT"\n'
        '"72505394728","2023-07-04","40.77898","-73.96925","42.7","CENTRAL PARK, NY US","  68.0","24","  59.0",'
        '"24","9999.9"," 0","976.8","24","  9.8","24","  5.0","24"," 12.0"," 18.1","  78.8","*","  60.8","*",'
        '" 0.10","G","999.9","010000"\n',
        Weather("2023-07-04", {"temp": 20, "dewpoint": 15, "precipitation": 2.54, "windspeed": 9.26}),
    ),
    (
        "NOAA Integrated Surface Database",
        '"STATION","DATE","SOURCE","LATITUDE","LONGITUDE","ELEVATION","NAME","REPORT_TYPE","CALL_SIGN",'
        '"QUALITY_CONTROL","WND","CIG","VIS","TMP","DEW","SLP","AA1","AA2","AY1","AY2","GF1","MW1","REM"\n'
        '"72505394728","2023-07-04T12:00:00","4","40.77898","-73.96925","42.7","CENTRAL PARK, NY US","FM-15",'
        '"99999","V020","050,1,N,0025,1","22000,1,9,N","025000,1,9,9","+0200,1","+0150,1","99999,9","01,0000,9,1",,'
        ',,,,"MET"\n'
        '"72505394728","2023-07-04T13:00:00","4","40.77898","-73.96925","42.7","CENTRAL PARK, NY US","FM-15",'
        '"99999","V020","050,1,N,0025,1","22000,1,9,N","025000,1,9,9","+0210,1","+0150,1","99999,9","01,0015,9,1",,'
        ',,,,"MET"\n',
        Weather(
            "2023-07-04 08:00", {"temp": 20, "dewpoint": 15, "precipitation": 1.5, "windspeed": 9}, "America/New_York"
        ),
    ),
    (
        "DWD Climate Data Center",
        "STATIONS_ID;MESS_DATUM;QN_9;TT_TU;RF_TU;eor\n"
        "        433;2023070406;    3;  20.0;  73.0;eor\n"
        "        433;2023070407;    3;  21.3;-999;eor\n",
        Weather("2023-07-04 08:00", {"temp": 20, "humidity": 73}, "Europe/Berlin"),
    ),
    (
        "KNMI",
        "# STN,YYYYMMDD,   HH,   DD,   FH,   FF,   FX,    T,  T10,   TD,   SQ,    Q,   DR,   RH,    P,   VV,    N,"
        "    U,   WW,   IX,    M,    R,    S,    O,    Y\n"
        "#\n"
        "  260,20230704,    6,  290,   25,   30,   50,  200,     ,  150,    0,    0,    0,   -1,10104,   66,    7,"
        "   73,   81,    7,    0,    1,    0,    0,    0\n"
        "  260,20230704,    7,  290,   25,   30,   50,  210,     ,  150,    0,    0,    0,   15,10104,   66,    7,"
        "   73,   81,    7,    0,    1,    0,    0,    0\n",
        Weather(
            "2023-07-04 08:00",
            {"temp": 20, "dewpoint": 15, "humidity": 73, "precipitation": 1.5, "windspeed": 9},
            "Europe/Amsterdam",
        ),
    ),
    (
        "Environment Canada by the hour",
        '"Longitude (x)","Latitude (y)","Station Name","Climate ID","Date/Time (LST)","Year","Month","Day",'
        '"Time (LST)","Flag","Temp (°C)","Temp Flag","Dew Point Temp (°C)","Dew Point Temp Flag","Rel Hum (%)",'
        '"Rel Hum Flag","Precip. Amount (mm)","Precip. Amount Flag","Wind Dir (10s deg)","Wind Dir Flag",'
        '"Wind Spd (km/h)","Wind Spd Flag","Visibility (km)","Visibility Flag","Stn Press (kPa)","Stn Press Flag",'
        '"Hmdx","Hmdx Flag","Wind Chill","Wind Chill Flag","Weather"\n'
        '"-75.67","45.32","OTTAWA INTL A","6106001","2023-07-04 07:00","2023","07","04","07:00","","20.0","",'
        '"15.0","","73","","1.5","","11","","9","","6.4","","100.04","","","","","","NA"\n'
        '"-75.67","45.32","OTTAWA INTL A","6106001","2023-07-04 08:00","2023","07","04","08:00","","21.1","",'
        '"15.0","","73","","1.5","","11","","9","","6.4","","100.04","","","","","","NA"\n',
        Weather(
            "2023-07-04 08:00",
            {"temp": 20, "dewpoint": 15, "humidity": 73, "precipitation": 1.5, "windspeed": 9},
            "America/Toronto",
        ),
    ),
    (
        "Environment Canada by the day",
        '"Longitude (x)","Latitude (y)","Station Name","Climate ID","Date/Time","Year","Month","Day",'
        '"Data Quality","Max Temp (°C)","Max Temp Flag","Min Temp (°C)","Min Temp Flag","Mean Temp (°C)",'
        '"Mean Temp Flag","Heat Deg Days (°C)","Heat Deg Days Flag","Cool Deg Days (°C)","Cool Deg Days Flag",'
        '"Total Rain (mm)","Total Rain Flag","Total Snow (cm)","Total Snow Flag","Total Precip (mm)",'
        '"Total Precip Flag","Snow on Grnd (cm)","Snow on Grnd Flag","Dir of Max Gust (10s deg)",'
        '"Dir of Max Gust Flag","Spd of Max Gust (km/h)","Spd of Max Gust Flag"\n'
        '"-75.67","45.32","OTTAWA INTL A","6106001","2023-01-04","2023","01","04","","1.5","","-4.5","","-1.5","",'
        '"19.5","","0.0","","1.0","","2.4","","3.1","","12","","","M","","M"\n',
        Weather("2023-01-04", {"temp": -1.5, "precipitation": 3.1, "snowfall": 2.4}),
    ),
    (
        "Environment Canada's GeoMet",
        "x,y,WINDCHILL_FLAG,LOCAL_DAY,WIND_DIRECTION_FLAG,CLIMATE_IDENTIFIER,UTC_YEAR,PRECIP_AMOUNT_FLAG,"
        "WEATHER_ENG_DESC,LOCAL_MONTH,WEATHER_FRE_DESC,VISIBILITY_FLAG,HUMIDEX_FLAG,WIND_DIRECTION,"
        "STATION_PRESSURE,TEMP_FLAG,HUMIDEX,STATION_NAME,WINDCHILL,WIND_SPEED,DEW_POINT_TEMP,ID,LOCAL_DATE,"
        "LOCAL_YEAR,UTC_DAY,RELATIVE_HUMIDITY_FLAG,UTC_MONTH,UTC_DATE,DEW_POINT_TEMP_FLAG,STATION_PRESSURE_FLAG,"
        "RELATIVE_HUMIDITY,VISIBILITY,WIND_SPEED_FLAG,TEMP,PRECIP_AMOUNT,PROVINCE_CODE,LOCAL_HOUR\n"
        "-75.67,45.32,,4,,6106001,2023,,NA,7,ND,,,11,,,,OTTAWA,,9,15.0,6106001.2023.7.4.7,2023-07-04 07:00:00,2023,"
        "4,,7,2023-07-04T12:00:00,,,73,,,20.0,,ON,7\n"
        "-75.67,45.32,,4,,6106001,2023,,NA,7,ND,,,11,,,,OTTAWA,,9,15.0,6106001.2023.7.4.8,2023-07-04 08:00:00,2023,"
        "4,,7,2023-07-04T13:00:00,,,73,,,21.1,,ON,8\n",
        Weather("2023-07-04 08:00", {"temp": 20, "dewpoint": 15, "humidity": 73, "windspeed": 9}, "America/Toronto"),
    ),
    (
        "OpenWeather History Bulk",
        "dt,dt_iso,timezone,city_name,lat,lon,temp,feels_like,temp_min,temp_max,pressure,sea_level,grnd_level,"
        "humidity,wind_speed,wind_deg,rain_1h,rain_3h,snow_1h,snow_3h,clouds_all,weather_id,weather_main,"
        "weather_description,weather_icon\n"
        "1688472000,2023-07-04 12:00:00 +0000 UTC,-14400,New York,40.7128,-74.006,293.15,295.15,292.5,294.1,1014,,,"
        "73,2.5,150,,,,,75,803,Clouds,broken clouds,04d\n"
        "1688475600,2023-07-04 13:00:00 +0000 UTC,-14400,New York,40.7128,-74.006,294.2,296.1,293.5,295.1,1013,,,"
        "70,2.6,170,1.5,,,,90,500,Rain,light rain,10d\n",
        Weather(
            "2023-07-04 08:00",
            {"temp": 20, "atemp": 22, "humidity": 73, "cloudcover": 75, "precipitation": 1.5, "windspeed": 9},
            "America/New_York",
        ),
    ),
    (
        "Visual Crossing",
        "name,datetime,temp,feelslike,dew,humidity,precip,precipprob,preciptype,snow,snowdepth,windgust,windspeed,"
        "winddir,sealevelpressure,cloudcover,visibility,solarradiation,solarenergy,uvindex,severerisk,conditions,"
        "icon,stations\n"
        "New York,2023-07-04T08:00:00,68.0,71.6,59.0,72.94,0.1,100,rain,0,0,9.2,5.0,20.3,1015.0,99.9,9.9,120.0,0.4,"
        '1,10,"Rain, Overcast",rain,KNYC\n'
        "New York,2023-07-04T09:00:00,69.8,73.4,59.0,68.58,0.1,100,rain,0,0,9.2,4.1,26.9,1015.0,100.0,9.9,160.0,"
        '0.6,2,10,"Rain, Overcast",rain,KNYC\n',
        Weather(
            "2023-07-04 08:00",
            {"temp": 20, "atemp": 22, "dewpoint": 15, "precipitation": 2.54, "windspeed": 8.05, "solar": 120},
            "America/New_York",
        ),
    ),
    (
        "Visual Crossing's older files",
        "Address,Date time,Minimum Temperature,Maximum Temperature,Temperature,Dew Point,Relative Humidity,"
        "Heat Index,Wind Speed,Wind Gust,Wind Direction,Wind Chill,Precipitation,Precipitation Cover,Snow Depth,"
        "Visibility,Cloud Cover,Sea Level Pressure,Weather Type,Latitude,Longitude,Resolved Address,Name,Info,"
        "Conditions\n"
        '"27.58,-82.55","07/04/2023",59.5,79.7,68.0,59.0,72.94,80.4,5.0,23.0,136.75,,0.1,4.2,0.0,9.9,16.6,1016.0,'
        '"Light Rain",27.58,-82.55,"27.58,-82.55","27.58,-82.55","","Rain"\n',
        Weather("2023-07-04", {"temp": 20, "dewpoint": 15, "precipitation": 2.54, "windspeed": 8.05}),
    ),
    (
        "Iowa Environmental Mesonet's ASOS",
        "station,valid,tmpf,dwpf,relh,drct,sknt,p01i,alti,mslp,vsby,gust,skyc1,skyc2,skyc3,skyc4,skyl1,skyl2,skyl3,"
        "skyl4,wxcodes,ice_accretion_1hr,ice_accretion_3hr,ice_accretion_6hr,peak_wind_gust,peak_wind_drct,"
        "peak_wind_time,feel,metar,snowdepth\n"
        "NYC,2023-07-04 11:51,68.00,59.00,72.94,360.00,5.00,T,29.96,M,3.00,M,SCT,BKN,OVC,   ,4000.00,6000.00,"
        "10000.00,M,M,M,M,M,M,M,M,68.00,KNYC 041151Z 36005KT 3SM,M\n"
        "NYC,2023-07-04 12:51,69.80,59.00,72.94,360.00,5.00,0.10,29.96,M,3.00,M,SCT,BKN,OVC,   ,4000.00,6000.00,"
        "10000.00,M,M,M,M,M,M,M,M,69.80,KNYC 041251Z 36005KT 3SM,M\n",
        Weather(
            "2023-07-04 08:00",
            {"temp": 20, "dewpoint": 15, "precipitation": 2.54, "windspeed": 9.26},
            "America/New_York",
        ),
    ),
]

UCI = "the UCI Bike Sharing data set"


def list_names(rows):
    return [name for name, *_ in rows]


def assert_recognised(name, notes):
    assert f"the layout of {name}, " in notes[0]


def test_every_layout_has_a_row():
    assert {*list_names(TRIPS + COUNTS + WEATHER), UCI} == {layout.name for layout in LAYOUTS}


@pytest.mark.parametrize(("name", "text", "expected"), TRIPS + COUNTS, ids=list_names(TRIPS + COUNTS))
def test_rides_are_counted_at_their_hour_and_station(read, name, text, expected):
    history = read(text, timezone=expected.timezone)
    assert_recognised(name, history.notes)
    rides = history.counts.loc[history.counts["count"] > 0, ["datetime", "station", "count"]]
    hour = pd.Timestamp(expected.hour, tz=expected.timezone)
    assert rides.to_numpy().tolist() == [[hour, expected.station, expected.count]]
    assert history.stations["name"].dropna().tolist() == ([expected.name] if expected.name else [])


@pytest.mark.parametrize(("name", "text", "expected"), WEATHER, ids=list_names(WEATHER))
def test_weather_is_metric_and_at_its_local_time(write, name, text, expected):
    found = read_weather([write(text)], InputSettings(timezone=expected.timezone), daily=":" not in expected.time)
    assert_recognised(name, found.notes)
    row = found.weather.set_index("datetime").loc[pd.Timestamp(expected.time, tz=expected.timezone)]
    assert {role: row.get(role) for role in expected.readings} == pytest.approx(expected.readings, abs=0.01)


def test_ucis_counts_come_with_their_weather_unscaled(read):
    history = read(
        "instant,dteday,season,yr,mnth,hr,holiday,weekday,workingday,weathersit,temp,atemp,hum,windspeed,"
        "casual,registered,cnt\n"
        "1,2011-05-04,2,0,5,8,0,3,1,1,0.5,0.4848,0.73,0.1343,12,40,52\n"
        "2,2011-05-04,2,0,5,9,0,3,1,2,0.52,0.5,0.68,0,9,22,31\n"
    )
    assert_recognised(UCI, history.notes)
    row = history.counts.merge(history.weather, on="datetime").set_index("datetime").loc["2011-05-04 08:00"]
    expected = {"count": 52, "temp": 20.5, "atemp": 24.24, "humidity": 73, "windspeed": 9}
    assert row[[*expected]].to_dict() == pytest.approx(expected, abs=0.01)
